from sentuit.cli.main import main

main()
