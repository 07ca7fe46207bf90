from seqcut.cli.main import main

main()
