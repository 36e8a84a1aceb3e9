# SPDX-License-Identifier: Apache-2.0
# Builds $(OUT)/NAME from fuzz-NAME.c, for tests/fuzz/run. A function __wrap_F in a target or in support.c takes
# the place of F.

LIBRARIES = expat hiredis json-c libarchive libcrypto libcurl libmicrohttpd libsodium libssl libsystemd libzstd \
	yaml-0.1 zlib
CFLAGS := -std=gnu17 -O0 -g1 -D_GNU_SOURCE -DPACKAGE_NAME='"mysqlop"' -DPACKAGE_VERSION='"0"' -DWITH_REDIS=1 -Isrc \
	-ffunction-sections -fno-sanitize-recover=all $(shell pkg-config --cflags $(LIBRARIES) libmariadb)
LIBS := $(shell pkg-config --libs $(LIBRARIES) libmariadb)

# Where the parsers are, and what they call. A target links only the objects that it needs.
FOLDERS = api cmd/mysqlop-backup cmd/mysqlopctl/import cmd/mysqlopd/webhook controllers/redis/members lib mysql \
	protocol topology
SOURCES := $(filter-out %/main.c,$(shell find $(FOLDERS:%=src/%) -name '*.c')) src/cmd/mysqlopd/conf-file.c \
	$(addprefix src/cmd/mysqlop-router/,address-book.c routes.c stream-parser.c)

wraps = $(addprefix -Wl$(comma)--wrap=,$(shell grep -ohP '__wrap_\K\w+' $(1) tests/fuzz/support.c | sort -u))
comma = ,

$(OUT)/%: $(OUT)/tests/fuzz/fuzz-%.o $(OUT)/tests/fuzz/support.o $(OUT)/tests/fuzz/mutate.o $(OUT)/sources.a
	clang -fsanitize=fuzzer,address,undefined -Wl,--as-needed,--gc-sections $(call wraps,tests/fuzz/fuzz-$*.c) \
		$^ $(LIBS) -o $@

$(OUT)/sources.a: $(SOURCES:%.c=$(OUT)/%.o)
	rm -f $@ && ar rcs $@ $^

$(OUT)/%.o: %.c tests/fuzz/build.mk
	mkdir -p $(@D) && clang $(CFLAGS) -fsanitize=fuzzer-no-link,address,undefined -MMD -MP -c $< -o $@

.SECONDARY:
-include $(SOURCES:%.c=$(OUT)/%.d) $(wildcard $(OUT)/tests/fuzz/*.d)
