# Cross-builds the kernels' unit tests for Arm, and runs them under qemu. They call no MPI and no HDF5, so they
# do without Arm builds of those, which CMake would insist on. ROOT holds the unpacked arm64 libraries.

out := build-neon
tests := test_arithmetic test_decode test_scan
sources := $(filter-out src/io/memory.c src/io/open.c,$(wildcard src/base/*.c src/simd/*.c src/io/*.c \
    src/io/files/*.c src/io/stream/*.c src/io/text/*.c))
kernels := $(wildcard src/simd/kernels/*.c)
headers := $(shell find src include -name '*.h')
objects := $(sources:%.c=$(out)/%.o) $(kernels:%.c=$(out)/%.scalar.o) $(kernels:%.c=$(out)/%.neon.o)
libraries := $(ROOT)/usr/lib/aarch64-linux-gnu

# The host's mpi.h will do for the one type that the public header takes from it.
system_headers := $(ROOT)/usr/include $(ROOT)/usr/include/aarch64-linux-gnu $(shell mpicc --showme:incdirs)
warnings := -Wall -Wextra -Wconversion -Werror
compile = mkdir -p $(@D) && clang-22 --target=aarch64-linux-gnu -std=gnu23 -O2 -ffp-contract=off -D_GNU_SOURCE $(warnings) \
    -Iinclude -Isrc -DLIBARCHIVE_DIRECTORY='"$(libraries)"' -DXLSXWRITER_DIRECTORY='"$(libraries)"' \
    $(addprefix -isystem ,$(system_headers))

.SILENT:
.SECONDARY:
all: $(tests:%=run-%)

run-%: $(out)/%
	qemu-aarch64 -L /usr/aarch64-linux-gnu -E LD_LIBRARY_PATH=$(libraries) $<

# The tests never reach the calls into the layers that are left out.
$(out)/test_%: tests/unit/test_%.c $(objects)
	$(compile) $^ -o $@ -Wl,--export-dynamic,--unresolved-symbols=ignore-all -L$(libraries) -lcmocka -lgmp -lisal -ljansson -lutf8proc -lxxhash -lzstd -lm

$(out)/%.scalar.o: %.c $(headers)
	$(compile) -DKERNEL_ISA=scalar -DKERNEL_SCALAR -c $< -o $@

$(out)/%.neon.o: %.c $(headers)
	$(compile) -DKERNEL_ISA=neon -DKERNEL_NEON -c $< -o $@

$(out)/%.o: %.c $(headers)
	$(compile) -c $< -o $@
