"""`python -m eegscreen`"""

from eegscreen.cli import main

main()
