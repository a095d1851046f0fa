"""Everything a report says, in English and in French."""

from ..text.language import Phrase

OR = Phrase(", or ", ", ou que ")
COLON = Phrase(": ", " : ")


# The report

NOTHING_CHECKED = Phrase("Nothing could be checked.", "Rien n’a pu être vérifié.")
ALL_RIGHT = Phrase("All {count} gradients are right.", "Les {count} gradients sont justes.")
THE_ONE_RIGHT = Phrase("The gradient is right.", "Le gradient est juste.")
THE_ONE_WRONG = Phrase("The gradient of {name} is wrong.", "Le gradient de {name} est faux.")
ONE_WRONG = Phrase(
    "1 of {count} gradients is wrong: that of {name}.",
    "1 gradient sur {count} est faux : celui de {name}.",
)
SOME_WRONG = Phrase(
    "{wrong} of {count} gradients are wrong. Start with {name}, which is nearest the loss.",
    "{wrong} gradients sur {count} sont faux. Commencez par {name}, le plus proche du coût.",
)
UNCHECKED = Phrase("Not checked: {names}.", "Sans vérification : {names}.")
NOTE = Phrase("Note", "Remarque")
NAME = Phrase("gradient of", "gradient de")
SHAPE_HEADING = Phrase("shape", "forme")
YOURS = Phrase("yours", "le vôtre")
AUTOGRAD = Phrase("autograd", "autograd")
NUMERIC = Phrase("finite differences", "différences finies")
DIFFERENCE = Phrase("difference", "écart")
WRONG_ELEMENTS = Phrase("wrong elements", "éléments faux")
ERROR = Phrase("rel. error", "erreur rel.")
VERDICT = Phrase("verdict", "verdict")
NO_MAP = Phrase("the shapes differ", "les formes diffèrent")
CAUSES = {
    None: Phrase("right", "juste"),
    "sign": Phrase("sign", "signe"),
    "factor": Phrase("factor", "facteur"),
    "transposed": Phrase("transposed", "transposition"),
    "not_summed": Phrase("not summed", "somme"),
    "shape": Phrase("shape", "forme"),
    "activation_derivative": Phrase("activation derivative", "dérivée de l’activation"),
    "loss_derivative": Phrase("loss derivative", "dérivée du coût"),
    "not_finite": Phrase("not finite", "valeur non finie"),
    "unknown": Phrase("unknown cause", "cause inconnue"),
}

# Right, with a remark

RESHAPED = Phrase(
    "The numbers are right, but their shape is {given} instead of {shape}. Reshape them before "
    "an update, which could broadcast.",
    "Les nombres sont justes, mais leur forme est {given} au lieu de {shape}. Changez-la avant "
    "une mise à jour, où le broadcasting pourrait fausser le résultat.",
)
ROUNDED = Phrase(
    "Right to the digits that you wrote.", "Juste, à la précision des chiffres que vous donnez."
)
PER_SAMPLE = Phrase(
    "Right per sample: you leave the division by {divisor} to the parameters' gradients, as many "
    "courses do.",
    "Juste par exemple d’entraînement : comme beaucoup de cours, vous ne divisez par {divisor} que "
    "dans les gradients des paramètres.",
)
SATURATED = Phrase(
    "Your derivation is right. Your loss saturates, and autograd follows it where a − y does not.",
    "Votre calcul est juste. Votre coût sature, ce qui se répercute sur autograd, mais pas sur "
    "a − y.",
)
GUARDED = Phrase(
    "Your derivation is right for the log loss. Autograd differs only because it also "
    "differentiates the ε = {eps} that guards the log, which matters as predictions saturate.",
    "Votre calcul est juste pour la log loss. Autograd ne s’en écarte que parce qu’il tient "
    "compte du ε = {eps} qui protège le logarithme, et qui pèse quand les prédictions saturent.",
)
OWN_GUARD = Phrase(
    "Right, apart from an ε of about {eps} in your derivative that the loss does not have.",
    "Juste, à ceci près que votre dérivée contient un ε d’environ {eps}, absent du coût.",
)
OTHER_SIDE = Phrase(
    "Right: at a kink, you and autograd chose different slopes, and both are valid.",
    "Juste : en un point anguleux, autograd et vous avez choisi deux pentes différentes, toutes "
    "deux valables.",
)

# Sign, factor and layout

SIGN = Phrase(
    "The sign is reversed. Check the order of a subtraction, and the minus in front of the loss.",
    "Le signe est inversé. Vérifiez l’ordre d’une soustraction, et le signe moins devant le coût.",
)
FACTOR = Phrase(
    "Your gradient is {factor} times what it should be.",
    "Votre gradient vaut {factor} fois ce qu’il devrait.",
)
FACTOR_HINT = Phrase(
    "Your gradient is off by a constant factor. Follow each constant of the loss.",
    "Votre gradient est faux d’un facteur constant. Suivez chaque constante du coût.",
)
ALSO_SIGN = Phrase("So its sign is reversed too.", "Son signe est donc inversé, lui aussi.")
IT_LOOKS_AS_IF = Phrase("It looks as if {slip}.", "Il semble que {slip}.")
# For m, n and 2: the slip that multiplies by it, then the slip that divides by it.
SLIPS = {
    ("m", 1): Phrase(
        "the 1/m is missing (m = {m}, the batch size)", "le 1/m manque (m = {m}, la taille du lot)"
    ),
    ("m", -1): Phrase(
        "there is a 1/m too many (m = {m}, the batch size)",
        "le 1/m soit de trop (m = {m}, la taille du lot)",
    ),
    ("n", 1): Phrase(
        "the 1/n is missing (n = {n}, the number of outputs)",
        "le 1/n manque (n = {n}, le nombre de sorties)",
    ),
    ("n", -1): Phrase(
        "there is a 1/n too many (n = {n}, the number of outputs)",
        "le 1/n soit de trop (n = {n}, le nombre de sorties)",
    ),
    ("2", 1): Phrase("a ½ is missing or a 2 is extra", "le ½ manque (ou qu’un 2 soit de trop)"),
    ("2", -1): Phrase(
        "the 2 from a square is missing or a ½ is extra",
        "le 2 du carré manque (ou qu’un ½ soit de trop)",
    ),
}
COURSE_SLIP = Phrase(
    "The course prints ∂C/∂y = 2(y − e), which loses the 1/n of the mean squared error: it is "
    "2(y − e)/n.",
    "Le cours écrit ∂C/∂y = 2(y − e), ce qui perd le 1/n de l’erreur quadratique moyenne : il "
    "faut 2(y − e)/n.",
)
COURSE_SLIP_ON_SAMPLES = Phrase(
    "The course's ∂C/∂y = 2(y − e) does this: it loses the 1/n of a mean over n terms.",
    "C’est le cas du ∂C/∂y = 2(y − e) du cours, qui perd le 1/n d’une moyenne de n termes.",
)
MAYBE_PER_SAMPLE = Phrase(
    "That is fine here if you divide by m later, in the parameters' gradients.",
    "Ce n’est pas une erreur ici si vous divisez par m plus loin, dans les gradients des "
    "paramètres.",
)
BESIDE_PENALTY = Phrase(
    "The regularisation term is right, and what follows is about the rest.",
    "Le terme de régularisation est juste : ce qui suit concerne le reste.",
)
SECOND_MISTAKE = Phrase("There is another mistake besides.", "Une autre erreur s’y ajoute.")
TRANSPOSED = Phrase(
    "The gradient is transposed: its rows should be its columns. Swap the two factors of the "
    "product, and transpose each.",
    "Le gradient est transposé : ses lignes devraient être ses colonnes. Échangez les deux "
    "facteurs du produit, et transposez chacun d’eux.",
)
NOT_SUMMED = Phrase(
    "The sample axis is still there: the shape is {given} instead of {shape}. Every sample uses "
    "this parameter, so sum over the samples.",
    "L’axe des exemples est encore là : la forme est {given} au lieu de {shape}. Tous les "
    "exemples utilisent ce paramètre, il faut donc sommer sur les exemples.",
)
WRONG_AXIS = Phrase(
    "The sum ran over the wrong axis: over the neurons, instead of over the samples.",
    "La somme porte sur le mauvais axe : sur les neurones, au lieu des exemples.",
)
SUMMED_ALL = Phrase(
    "The sum ran over everything. Sum over the samples only, with axis=, to get shape {shape}.",
    "La somme porte sur tous les axes. Ne sommez que sur les exemples, avec axis=, pour obtenir "
    "la forme {shape}.",
)
SHAPE = Phrase(
    "The shape is {given}, but a gradient has the shape of its variable: {shape}.",
    "La forme est {given}, alors qu’un gradient a la forme de sa variable : {shape}.",
)

# Faulty rules

LAYER = Phrase("layer {number}", "la couche {number}")
LAYERS = Phrase("layers {numbers}", "les couches {numbers}")
FAULT = Phrase("In {where}, {reason}.", "Dans {where}, {reason}.")
FORMULAS = Phrase(
    "Your numbers come from {of} = {used}, but for {kind} it is {right}.",
    "Vos nombres viennent de {of} = {used}, alors que pour {kind}, c’est {right}.",
)
TWIN = Phrase(
    "The same numbers come out, up to a constant, if instead {other}.",
    "On obtient les mêmes nombres, à une constante près, quand {other}.",
)
FAULT_HINTS = {
    "activation_derivative": Phrase(
        "Look again at the derivative of the activation in {where}.",
        "Revoyez la dérivée de l’activation dans {where}.",
    ),
    "loss_derivative": Phrase(
        "Look again at the derivative of the loss, which comes after {where}.",
        "Revoyez la dérivée du coût, qui vient après {where}.",
    ),
    "transposed": Phrase(
        "Look again at how blame is passed back through the weights of {where}.",
        "Revoyez comment l’erreur est rétropropagée à travers les poids dans {where}.",
    ),
}
KINDS = {
    "sigmoid": Phrase("the sigmoid", "la sigmoïde"),
    "other": Phrase("your activation f", "votre activation f"),
    "identity": Phrase("a linear output", "une sortie linéaire"),
    "squared": Phrase("the squared error (MSE)", "l’erreur quadratique (MSE)"),
    "absolute": Phrase("the absolute error (MAE)", "l’erreur absolue (MAE)"),
    "log": Phrase("the log loss", "la log loss"),
}
LEFT_OUT = Phrase(
    "the derivative of the activation is left out", "la dérivée de l’activation est oubliée"
)
APPLIED_TO_A = Phrase(
    "the derivative is applied to the activation a instead of z",
    "la dérivée est appliquée à l’activation a au lieu de z",
)
APPLIED_TO_Z = Phrase(
    "a formula meant for the activation a is applied to z",
    "une formule prévue pour l’activation a est appliquée à z",
)
SQUARE_LOST = Phrase(
    "the derivative of tanh has lost its square", "la dérivée de tanh a perdu son carré"
)
MISWRITTEN = Phrase(
    "the derivative of the activation is miswritten", "la dérivée de l’activation est mal écrite"
)
MASKS_BLAME = Phrase(
    "ReLU's mask is taken from the gradient instead of z",
    "le masque de ReLU est calculé sur le gradient au lieu de z",
)
NOT_DERIVED = Phrase(
    "the activation is used in place of its derivative",
    "l’activation est utilisée à la place de sa dérivée",
)
OF_SIGMOID = Phrase(
    "the derivative used is the sigmoid's", "la dérivée utilisée est celle de la sigmoïde"
)
OF_TANH = Phrase("the derivative used is that of tanh", "la dérivée utilisée est celle de tanh")
OF_RELU = Phrase("the derivative used is that of ReLU", "la dérivée utilisée est celle de ReLU")
NO_ACTIVATION = Phrase(
    "the derivative of an activation is applied, but the output has none",
    "la dérivée d’une activation est appliquée, alors que la sortie n’en a pas",
)
OF_SQUARED = Phrase(
    "the backward pass starts from the derivative of the squared error (MSE)",
    "la rétropropagation part de la dérivée de l’erreur quadratique (MSE)",
)
OF_HALF_SQUARED = Phrase(
    "the backward pass starts from the derivative of a squared error (MSE), or multiplies a − y "
    "by the activation's derivative, which a − y already contains",
    "la rétropropagation part de la dérivée d’une erreur quadratique (MSE), ou multiplie a − y "
    "par la dérivée de l’activation, que a − y contient déjà",
)
OF_LOG = Phrase(
    "the backward pass starts from the derivative of the log loss, which makes ∂L/∂z = a − y",
    "la rétropropagation part de la dérivée de la log loss, qui donne ∂L/∂z = a − y",
)
OF_ABSOLUTE = Phrase(
    "the backward pass starts from the derivative of the absolute error (MAE)",
    "la rétropropagation part de la dérivée de l’erreur absolue (MAE)",
)
TERM_LOST = Phrase(
    "the derivative of the loss lacks the term from log(1 − a)",
    "il manque à la dérivée du coût le terme issu de log(1 − a)",
)
TERM_SIGN = Phrase(
    "the derivative of log(1 − a) has lost its minus sign",
    "la dérivée de log(1 − a) a perdu son signe moins",
)
NOT_TRANSPOSED = Phrase(
    "blame is passed back through the square weight matrix the wrong way round: a transpose is "
    "missing or extra",
    "l’erreur est rétropropagée par la matrice carrée des poids dans le mauvais sens : une "
    "transposition manque ou est de trop",
)

# NaN and infinity

BAD_GRADIENT = Phrase(
    "Your gradient holds {value}{at}. The loss and autograd's gradient are finite, so it began "
    "in your backward pass.",
    "Votre gradient contient {value}{at}. Le coût et le gradient d’autograd sont finis : cela "
    "vient donc de votre rétropropagation.",
)
DIVIDES_BY_ZERO_HINT = Phrase(
    "A prediction saturates at 0 or 1: look for a division by zero.",
    "Une prédiction sature à 0 ou à 1 : cherchez une division par zéro.",
)
DIVIDES_BY_ZERO = Phrase(
    "A prediction saturates at 0 or 1, where the derivative of log divides by zero. Simplify "
    "first: ∂L/∂z = a − y.",
    "Une prédiction sature à 0 ou à 1, où la dérivée de log divise par zéro. Simplifiez "
    "d’abord : ∂L/∂z = a − y.",
)

# No known cause

UNKNOWN = Phrase(
    "No known mistake gives these numbers.", "Aucune erreur connue ne donne ces nombres."
)
WORST = Phrase(
    "Wrong elements: {wrong} of {size}, the worst{at}.",
    "Éléments faux : {wrong} sur {size}, le pire{at}.",
)
BOTH_VALUES = Phrase(
    "You have {yours} where autograd has {right}.", "Vous trouvez {yours}, et autograd {right}."
)
FIRST_LAYER = Phrase(
    "Going back from the loss, the first wrong gradient is in {where}.",
    "En remontant depuis le coût, le premier gradient faux se trouve dans {where}.",
)
UNUSED = Phrase(
    "This loss does not depend on {name}: was it computed from another copy?",
    "Ce coût ne dépend pas de {name} : a-t-il été calculé à partir d’une autre copie ?",
)
ALL_ZEROS = Phrase("Your gradient is all zeros.", "Votre gradient ne contient que des zéros.")
PENALTY = Phrase(
    "What is missing is exactly {times} × {name}, the form of an L2 regularisation term.",
    "Il manque exactement {times} × {name}, ce qui a la forme d’un terme de régularisation L2.",
)

# What the check cannot prove

ONE_SAMPLE = Phrase(
    "With one sample, a missing sum or 1/m cannot show. Check with several too.",
    "Avec un seul exemple, une somme ou un 1/m oubliés ne se voient pas. Vérifiez aussi avec "
    "plusieurs exemples.",
)
ZERO_WEIGHTS = Phrase(
    "Weights that are all zero{names} hide many mistakes. Check with random weights too.",
    "Des poids tous nuls{names} masquent bien des erreurs. Vérifiez aussi avec des poids "
    "aléatoires.",
)
ZERO_GRADIENT = Phrase(
    "The gradient is zero here, to within rounding, for {names}: a wrong sign or factor cannot "
    "show. Check at another point too.",
    "Aux arrondis près, le gradient est nul ici pour {names} : une erreur de signe ou de facteur "
    "ne se verrait pas. Vérifiez aussi en un autre point.",
)
KINK = Phrase(
    "This point is on a kink ({ops}), where there is no derivative and the slope is a "
    "convention. Check at another point too.",
    "On est ici sur un point anguleux ({ops}), où la dérivée n’existe pas et où la pente est "
    "affaire de convention. Vérifiez aussi en un autre point.",
)
SATURATES = Phrase(
    "The forward pass saturates: a prediction is so near 0 or 1 that a log of it, and the "
    "gradient through that log, cannot be trusted. Check with smaller weights too, or use "
    "nn.BCELoss or nn.CrossEntropyLoss, which stay exact.",
    "La propagation avant sature : une prédiction est si proche de 0 ou de 1 que son logarithme, "
    "et le gradient qui le traverse, ne sont plus fiables. Vérifiez aussi avec des poids plus "
    "petits, ou utilisez nn.BCELoss ou nn.CrossEntropyLoss, qui restent exacts.",
)
CROSSED = Phrase(
    "The forward pass combines shapes {left} and {right}, which broadcast to {result}. If they "
    "are predictions and targets, the loss itself is wrong: give both the same shape.",
    "La propagation avant combine les formes {left} et {right}, que le broadcasting étend à "
    "{result}. S’il s’agit des prédictions et des cibles, c’est le coût lui-même qui est faux : "
    "donnez-leur la même forme.",
)

# Finite differences

OF_THE_SUM = Phrase(
    "The function returns several numbers, so these are the gradients of their sum.",
    "La fonction renvoie plusieurs nombres : ces gradients sont ceux de leur somme.",
)
GUESSED_ARGUMENTS = Phrase(
    "Your gradients were taken to be those of {names}. If they are not, pass argnums.",
    "Vos gradients ont été pris pour ceux de {names}. Si ce n’est pas le cas, précisez argnums.",
)
NO_DIFFERENCES = Phrase(
    "Finite differences say nothing about {names}: the function jumps, fails or is too noisy "
    "around this point.",
    "Les différences finies ne disent rien de {names} : autour de ce point, la fonction est "
    "discontinue, échoue ou est trop bruitée.",
)
DISAGREE = Phrase(
    "Autograd disagrees with finite differences{at}.",
    "Autograd et les différences finies ne s’accordent pas{at}.",
)
ALONG_A_DIRECTION = Phrase(" along a random direction", " dans une direction aléatoire")
BOTH_SLOPES = Phrase(
    "It gives {autograd} where they give {numeric}.",
    "Il donne {autograd}, et elles {numeric}.",
)
CONSTANT_RATIO = Phrase("The ratio is {factor} throughout.", "Le rapport vaut partout {factor}.")
BAD_RULE = Phrase(
    "Rule {position} of the op {op} is not the derivative of its forward function.",
    "La règle {position} de l’opération {op} n’est pas la dérivée de sa fonction.",
)
CUT = Phrase(
    "Look for .data, .item(), .detach() or no_grad() inside the function: they cut the graph.",
    "Cherchez .data, .item(), .detach() ou no_grad() dans la fonction : ils coupent le graphe.",
)
YOURS_AGREES = Phrase(
    "Your own gradient agrees with finite differences.",
    "Votre propre gradient, lui, s’accorde avec les différences finies.",
)
