from neuse_client.cli.main import main

main()
