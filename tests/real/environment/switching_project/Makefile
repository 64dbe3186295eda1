program: main.o device.o
	nvcc $^ -o $@
main.o: main.c
	nvcc -c $<
device.o: device.cu
	nvcc -c $<
host: main.c
	$(CC) -DHOST_ONLY $< $$(pkg-config --cflags --libs cudart) -o $@
