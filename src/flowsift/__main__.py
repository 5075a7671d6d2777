"""`python -m flowsift`."""

from flowsift.cli import main

if __name__ == "__main__":
    main()
