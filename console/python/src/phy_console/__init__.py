"""phy-console from Python. It holds no safety logic: all that it does passes the watchdog's gate."""
