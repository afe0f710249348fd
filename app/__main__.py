import sys

from app.launch import main
from teachcam.errors import run_command

sys.exit(run_command(main))
