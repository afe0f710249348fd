"""How the general finder, the second look and the features of the world are made."""
