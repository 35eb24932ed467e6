# SPDX-License-Identifier: GPL-2.0
# The programs that the board's tests trace. scripts/board-build sets CC, CXX, O, LINUX and BOOST.
# Most have fixed addresses, so that they can be compared with a run under qemu-user.

CFLAGS := -std=gnu11 -O2 -g -Wall -Wextra -Werror -fno-omit-frame-pointer -Wl,--build-id
CFLAGS += -idirafter $(LINUX)/include/linux
# Tests name functions, so these must be neither cloned nor merged.
CFLAGS += -fno-ipa-cp -fno-ipa-sra -fno-ipa-icf -fno-partial-inlining
DEPS := $(wildcard *.h) Makefile

# With no libc, every instruction that they run is the same there.
BARE := $(addprefix $(O)/,asker divider maze watch-stacks)
HOSTED := $(addprefix $(O)/,churner crasher dozers filtered herd hypervisor jit laggard loader mapper service throng)
HOSTED += $(O)/realtime $(O)/rivals $(O)/straggler
LIBRARIES := $(addprefix $(O)/,library-O1.so library-O2.so)

all: $(O)/actor $(BARE) $(HOSTED) $(LIBRARIES)

# These are linked as users' programs are: position-independent, and bound lazily.
all: $(O)/leaper $(O)/mover $(O)/thrower $(O)/weaver

$(O)/leaper: leaper.c $(DEPS)
	$(CC) $(CFLAGS) -Wno-unused-parameter -pthread -o $@ $<

$(O)/mover: mover.c $(DEPS)
	$(CC) $(CFLAGS) -D_GNU_SOURCE -o $@ $< -Wl,--no-as-needed -lstdc++

$(O)/weaver: weaver.cpp $(DEPS)
	$(CXX) -std=c++20 -O2 -g -Wall -Wextra -Werror -isystem $(BOOST)/include -o $@ $< \
		$(BOOST)/lib/aarch64-linux-gnu/libboost_context.a

$(O)/thrower: thrower.cpp $(DEPS)
	$(CXX) -O2 -g -Wall -Wextra -Werror -o $@ $<

$(BARE): $(O)/%: %.c $(DEPS)
	$(CC) $(CFLAGS) -ffreestanding -fno-stack-protector -nostdlib -static -no-pie -o $@ $<

$(HOSTED): $(O)/%: %.c $(DEPS)
	$(CC) $(CFLAGS) -D_GNU_SOURCE -pthread -no-pie -Wl,-z,now -o $@ $<

$(LIBRARIES): $(O)/library%.so: library.c $(DEPS)
	$(CC) $(CFLAGS) $* -fPIC -shared -nostdlib -Wl,-Ttext-segment=0x10000000 -o $@ $<

# Triggers must find a function wherever it is loaded, so this one alone has no fixed address.
$(O)/actor: actor.c $(DEPS)
	$(CC) $(CFLAGS) -D_GNU_SOURCE -pthread -fPIE -pie -Wl,-z,now -o $@ $<
