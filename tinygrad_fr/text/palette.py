"""The colours of every picture. Each difference of colour comes with one of shape or weight."""

INK = "#1f2933"
MUTED = "#5b6673"
FAINT = "#b4bcc6"
PANEL = "#f1f3f6"
BLAME = "#b3261e"
PALE_BLAME = "#e2b0ad"
PARAMETER = "#1f5fa8"
PALE_PARAMETER = "#e3eefb"
LOSS = "#8a5a00"
PALE_LOSS = "#ffe9b3"

FONT = "Helvetica,Arial,sans-serif"
