"""Formulas: their syntax tree, their parser, and their lowering to plain temporal logic."""
