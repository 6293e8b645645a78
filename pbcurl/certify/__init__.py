"""From what is asked to a plan, and from measured ingredients to a `Certificate`. No JAX.

A claim is a scope, a risk, a subject and a theorem. `scopes/` and `theorems/` have a file for each
kind, and each risk is in the file of its use. The other modules never ask which kind they hold.
"""
