# SPDX-License-Identifier: Apache-2.0
"""Applications are installed by their own installers, and go on with their data after a failover."""

import shutil
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

from harness import wait_for

from .programs import ROOT
from .servers import declare_application, fail_over, free_port, root


def test_mediawiki(cluster, programs):
    """The installer logs in as root, and creates the database and the wiki's own account."""
    def script(name, *arguments, stdin=""):
        return programs("php8.2", ROOT / f"usr/share/mediawiki/maintenance/{name}.php", *arguments, stdin=stdin).stdout

    login = root(cluster)
    assert "successfully installed" in script(
        "install", "--confpath", programs.directory, "--dbserver", login.host, "--dbname", "wiki", "--installdbuser",
        login.user, "--installdbpass", login.password, "--dbuser", "wiki", "--dbpass", "the-wiki's-password",
        "--pass", "the-admin's-password", "Wiki", "Admin")
    programs.environment["MW_CONFIG_FILE"] = str(programs.directory / "LocalSettings.php")
    script("edit", "Before", stdin="A page about dolphins 🐬")

    fail_over(cluster)
    script("edit", "After", stdin="A page about sea lions")
    script("update", "--quick")
    script("rebuildtextindex")
    assert script("getText", "Before").strip() == "A page about dolphins 🐬"
    assert cluster.sql("SELECT page_title FROM wiki.searchindex JOIN wiki.page ON page_id = si_page "
                       "WHERE MATCH (si_text) AGAINST ('dolphins lions') ORDER BY page_id") \
        == [(b"Before",), (b"After",)]
    assert cluster.sql("SELECT DISTINCT engine FROM information_schema.tables WHERE table_schema = 'wiki'") \
        == [("InnoDB",)]


def test_wordpress(cluster, programs):
    """The installer is the form that a browser gets, and the account is a MySQLUser."""
    login, address = declare_application(cluster, "blog"), f"127.0.0.1:{free_port()}"
    site = shutil.copytree(ROOT / "usr/share/wordpress", programs.directory / "site", symlinks=True)
    settings = (site / "wp-config-sample.php").read_text()
    for sample, value in (("database_name_here", "blog"), ("username_here", login.user),
                          ("password_here", login.password), ("localhost", login.host)):
        settings = settings.replace(f"'{sample}'", f"'{value}'")
    # The lab has no route out and no mail, and the server below answers one request at a time.
    (site / "wp-config.php").write_text(settings.replace("<?php", """<?php
        define('WP_HTTP_BLOCK_EXTERNAL', true);
        define('DISABLE_WP_CRON', true);
        function wp_mail() { return true; }""", 1))

    def request(path, **form):
        with build_opener(ProxyHandler({})).open(f"http://{address}/{path}", urlencode(form).encode() or None,
                                                 timeout=120) as response:
            page = response.read().decode()
        assert "database error" not in page, page
        return page

    def comment(author, text):
        request("wp-comments-post.php", comment_post_ID=1, author=author, email=f"{author}@example.com", comment=text)

    with programs.background("php.log", "php8.2", "-S", address, "-t", site):
        wait_for(lambda: request("readme.html"), "PHP to listen")
        assert "Success!" in request("wp-admin/install.php?step=2", weblog_title="Dolphins", user_name="admin",
                                     admin_password="a", admin_password2="a", admin_email="admin@example.com")
        comment("before", "Written before 🐬")
        # WordPress takes one comment in 15 seconds from an address.
        cluster.sql("UPDATE blog.wp_comments SET comment_date_gmt = comment_date_gmt - INTERVAL 1 MINUTE")

        fail_over(cluster)
        comment("after", "Written after")
        assert "Hello world!" in request("?feed=rss2")
    assert cluster.sql("SELECT comment_content FROM blog.wp_comments WHERE comment_ID > 1 ORDER BY comment_ID") \
        == [("Written before 🐬",), ("Written after",)]
    assert "database error" not in programs.read("php.log")


MODELS = """
from django.db import models

class Order(models.Model):
    customer = models.ForeignKey("auth.User", models.CASCADE)
    details = models.JSONField(default=dict)
"""

TESTS = """
from django.contrib.auth.models import User
from django.test import TestCase, TransactionTestCase
from .models import Order

class InATransaction(TestCase):
    def test_an_order(self):
        Order.objects.create(customer=User.objects.create(username="a"), details={"size": 2})
        self.assertEqual(Order.objects.select_for_update().filter(details__size=2).count(), 1)

class WithCommits(TransactionTestCase):
    def test_a_customer_takes_the_orders_along(self):
        Order.objects.create(customer=User.objects.create(username="b")).customer.delete()
        self.assertFalse(Order.objects.exists())
"""


def test_django(cluster, programs):
    """The test runner creates and drops a database of its own, with the application's account."""
    def manage(*arguments):
        return programs("python3", "manage.py", *arguments)

    def append(name, text):
        with open(programs.directory / name, "a") as file:
            file.write(text)

    login = declare_application(cluster, "store", "test_store")
    programs("django-admin", "startproject", "project", ".")
    manage("startapp", "orders")
    database = {"ENGINE": "django.db.backends.mysql", "NAME": "store", "HOST": login.host, "USER": login.user,
                "PASSWORD": login.password}
    append("project/settings.py", f"INSTALLED_APPS += ['orders']\nDATABASES = {{'default': {database}}}\n")
    append("orders/models.py", MODELS)
    append("orders/tests.py", TESTS)
    manage("makemigrations")
    manage("migrate")
    manage("shell", "-c", "from orders.models import *; from django.contrib.auth.models import User; "
           "Order.objects.create(customer=User.objects.create(username='kept'))")
    assert "Ran 2 tests" in manage("test").stderr

    fail_over(cluster)
    append("orders/models.py", "    total = models.IntegerField(default=7, db_index=True)\n")
    manage("makemigrations")
    assert "orders.0002" in manage("migrate").stdout
    assert "Ran 2 tests" in manage("test").stderr
    assert cluster.sql("SELECT username, total FROM store.orders_order JOIN store.auth_user AS user "
                       "ON user.id = customer_id") == [("kept", 7)]
    assert not cluster.sql("SHOW DATABASES LIKE 'test_store'")
