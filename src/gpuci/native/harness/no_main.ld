/* Takes effect only if no object or library has a main(). See watch.cpp. */
PROVIDE(main = gpuci_no_main);
