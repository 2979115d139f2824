"""`python -m phy_console.serve ENV_ID`: a Gymnasium environment as a remote target, in lockstep."""
