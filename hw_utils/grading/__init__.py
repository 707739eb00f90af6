"""From an LMS export to a gradebook: submissions, sandbox, marks, feedback, Gradescope."""
