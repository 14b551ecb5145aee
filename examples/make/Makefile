# One call for each kernel. In a large project, run `make LLSPV_SERVER=1` to pay for llspv's start only once.
HEADERS = build/scale.spv.h build/offset.spv.h

build/host: ../common/host.c $(HEADERS)
	$(CC) $(CFLAGS) -Ibuild $< -o $@ $(LDFLAGS) -lOpenCL

build/%.spv.h: ../common/%.cl | build
	llspv $< -DOFFSET=10 --format c -o $@ -MD -MP

build:
	mkdir $@

-include $(HEADERS:.h=.d)
