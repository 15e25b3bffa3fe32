# The terms of a model that has learned from 300-W or AFLW.
model_card = dict(
    licence="Research only, not for commercial use: it learned from sets with those terms"
)
