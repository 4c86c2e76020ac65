"""All the SQL of inventories, with a module for each group of tables."""
