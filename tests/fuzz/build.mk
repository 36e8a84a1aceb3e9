# SPDX-License-Identifier: Apache-2.0
# Builds $(OUT)/NAME from fuzz-NAME.c, for tests/fuzz/run. A function __wrap_F in a target or in support.c takes
# the place of F.

LIBRARIES = expat hiredis json-c libarchive libcrypto libcurl libssl libsystemd libzstd yaml-0.1 zlib
CFLAGS := -std=gnu17 -O0 -g1 -D_GNU_SOURCE -DPACKAGE_NAME='"mysqlop"' -DPACKAGE_VERSION='"0"' -Isrc \
	-ffunction-sections -fno-sanitize-recover=all $(shell pkg-config --cflags $(LIBRARIES) libmariadb)
LIBS := $(shell pkg-config --libs $(LIBRARIES) libmariadb)

SOURCES = \
	$(wildcard src/api/*.c src/base/*.c) \
	$(filter-out %/command.c %/lease.c %/log.c %/recorder.c,$(wildcard src/kube/*.c)) \
	$(filter-out %/http-identity.c %/http-server.c %/http-stream.c,$(wildcard src/net/*.c)) \
	$(patsubst %,src/topology/%.c,field gtid memory orders record report) \
	$(patsubst %,src/mysql/%.c,binlog definers dialect dump-file import redact rights sql tokens uuid) \
	$(patsubst %,src/backup/%.c,layout manifest pack segment summary tar xml) \
	$(patsubst %,src/controllers/redis/%.c,link report slots survey) \
	src/daemon/admission.c src/daemon/conf-file.c src/runtime/kind.c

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
-include $(wildcard $(OUT)/*/*/*.d $(OUT)/*/*/*/*.d)
