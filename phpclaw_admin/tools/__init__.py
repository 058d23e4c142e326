"""What the agent can do, and the toolbox that decides who may do it."""
