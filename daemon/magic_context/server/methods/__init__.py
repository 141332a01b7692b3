"""The public methods, one module per subject. Importing a module registers its methods."""
