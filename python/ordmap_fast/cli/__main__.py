from ordmap_fast.cli import main

main()
