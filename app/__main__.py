import sys

from teachcam.cli import main

sys.exit(main())
