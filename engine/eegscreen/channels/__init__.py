"""From what a stream says about its channels to electrodes on the head."""
