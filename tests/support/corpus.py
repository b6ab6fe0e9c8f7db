"""What the corpus is built from."""

from building.recipes import read_recipes

RECIPES = [recipe for recipes in read_recipes().values() for recipe in recipes]
