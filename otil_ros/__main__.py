from otil_ros.cli.main import main

main()
