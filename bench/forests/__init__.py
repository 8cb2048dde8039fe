"""Times forests beside their own libraries and the engines that are built for speed."""
