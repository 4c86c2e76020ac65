"""Running tasks on Huey. A task is one attempt of a step, or one advance of a workflow."""
