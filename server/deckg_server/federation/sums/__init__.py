"""How the algorithm asks for a sum over members, and what each sum may reveal."""
