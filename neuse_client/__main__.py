from neuse_client.cli import main

main()
