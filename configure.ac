AC_PREREQ([2.69])
AC_INIT([mysqlop], [0.1.0])
AC_CONFIG_SRCDIR([src/lib/base/macro.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([1.16 foreign subdir-objects tar-pax dist-xz no-dist-gzip -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_USE_SYSTEM_EXTENSIONS
AC_SYS_LARGEFILE
AM_PROG_AR
AC_PROG_RANLIB
AC_PROG_LN_S
AC_PATH_PROG([SCDOC], [scdoc])
AS_IF([test -z "$SCDOC"], [AC_MSG_ERROR([scdoc is needed to build the man pages])])
AC_CACHE_CHECK([for a Python 3 with PyYAML], [ac_cv_path_PYTHON3],
               [AC_PATH_PROGS_FEATURE_CHECK([PYTHON3], [python3],
                    ["$ac_path_PYTHON3" -c 'import yaml' 2>/dev/null && ac_cv_path_PYTHON3=$ac_path_PYTHON3 ac_path_PYTHON3_found=:],
                    [AC_MSG_ERROR([Python 3 with PyYAML is needed to build the man pages])])])
AC_SUBST([PYTHON3], [$ac_cv_path_PYTHON3])

PKG_CHECK_MODULES([ARCHIVE], [libarchive >= 3.5])
PKG_CHECK_MODULES([CRYPTO], [libcrypto >= 3.0 libssl >= 3.0])
PKG_CHECK_MODULES([CURL], [libcurl >= 7.76])
PKG_CHECK_MODULES([EXPAT], [expat >= 2.2])
PKG_CHECK_MODULES([JSON], [json-c >= 0.14])
PKG_CHECK_MODULES([MARIADB], [libmariadb >= 3.2])
PKG_CHECK_MODULES([MHD], [libmicrohttpd >= 0.9.72 gnutls])
PKG_CHECK_MODULES([SODIUM], [libsodium >= 1.0.18])
PKG_CHECK_MODULES([SYSTEMD], [libsystemd >= 249])
PKG_CHECK_MODULES([YAML], [yaml-0.1])
PKG_CHECK_MODULES([ZLIB], [zlib])
PKG_CHECK_MODULES([ZSTD], [libzstd >= 1.5])
PKG_CHECK_MODULES([CHECK], [check >= 0.15], [], [AC_MSG_WARN([without Check, 'make check' will not build])])

AC_ARG_WITH([redis], [AS_HELP_STRING([--without-redis], [leave out RedisCluster, which needs hiredis])])
AS_IF([test "$with_redis" != no],
      [PKG_CHECK_MODULES([HIREDIS], [hiredis >= 0.14])
       AC_DEFINE([WITH_REDIS], [1], [Whether the RedisCluster controller is built.])],
      [AC_DEFINE([WITH_REDIS], [0])])
AM_CONDITIONAL([WITH_REDIS], [test "$with_redis" != no])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [make warnings errors])])
AS_IF([test "$enable_werror" = yes], [MODE_CFLAGS="$MODE_CFLAGS -Werror"])

AC_ARG_ENABLE([sanitizers], [AS_HELP_STRING([--enable-sanitizers], [build with ASan and UBSan])])
AS_IF([test "$enable_sanitizers" = yes],
      [MODE_CFLAGS="$MODE_CFLAGS -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer"])
AC_SUBST([MODE_CFLAGS])

AC_ARG_WITH([image], [AS_HELP_STRING([--with-image=NAME:TAG], [name of the container image])],
            [IMAGE=$withval], [IMAGE=localhost/mysqlop:$PACKAGE_VERSION])
AC_SUBST([IMAGE])
AC_DEFINE_UNQUOTED([MYSQLOP_IMAGE], ["$IMAGE"], [The container image that carries the agent.])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
