from gpuci.cli import main

main()
