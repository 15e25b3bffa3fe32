"""What the own-data commands do: adapting a model, auditing labels and asking a teacher."""
