"""Puts the recipe, which lives beside the package in a checkout, inside the package in a wheel."""

import shutil
from pathlib import Path

from setuptools import setup
from setuptools.command.build_py import build_py


class BuildWithRecipe(build_py):
    def run(self) -> None:
        super().run()
        if self.editable_mode:
            return
        recipe = Path(self.build_lib, "asrdnn", "recipe")
        shutil.rmtree(recipe, ignore_errors=True)
        for folder in ("conf", "local", "recipes", "steps"):
            shutil.copytree(folder, recipe / folder, ignore=shutil.ignore_patterns("__pycache__"))
        for script in ("run.sh", "path.sh"):
            shutil.copy(script, recipe)


setup(cmdclass={"build_py": BuildWithRecipe})
