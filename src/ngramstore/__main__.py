from ngramstore.cli.main import main

main()
