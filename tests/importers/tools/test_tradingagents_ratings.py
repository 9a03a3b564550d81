import pytest

from kobo.importers.tools.tradingagents.ratings import own_rating

MANAGER, TRADER, NEWS = "portfolio_manager", "trader", "news_analyst"


@pytest.mark.parametrize("agent", [MANAGER, TRADER, "market_analyst"])
@pytest.mark.parametrize(
    "report",
    [
        "**Rating**: Sell",
        "1. **Rating:** `SELL`\n2. Summary: costs are rising.",
        'Recommendation: "Sell"',
        "### Recommendation\n\n**Sell** ACME",
        "## Final Decision \u2014 Strong Sell",
        "**Final Recommendation for ACME:** \U0001f534 **SELL**",
        "| Recommendation | Sell |",
        "Recommended action: Sell",
        "### Decision: Sell (reduce the position by half)",
        "**Recommendation: Sell** \u2013 not Hold, since demand is falling.",
        "Margins are thin. FINAL TRANSACTION PROPOSAL: **SELL**",
        "Given the debt, FINAL TRANSACTION PROPOSAL: **SELL**",
        "FINAL TRANSACTION PROPOSAL:\n**SELL**",
        "Having heard the bull and the bear, I recommend selling.",
        "Although the bull analyst argued well, my recommendation is to sell.",
        "Growth has not returned, so I recommend a Sell.",
        "I recommend that we sell ACME.",
        "We rate ACME a Sell.",
        "After hearing all three analysts, the final decision is to **Sell**.",
        "My call is Sell.",
        "### The bear analyst's case\n- Debt is high.\n- Sales are flat.\n\n**Recommendation: Sell**",
        "1. **What the analysts said:**\n   - Debt is high.\n2. **Recommendation**: Sell",
        "Traders should note these levels:\n\n| RSI | 71 |\n\n### FINAL TRANSACTION PROPOSAL: **SELL**",
        "If pressed for a trade today, I would recommend:\n\nFINAL TRANSACTION PROPOSAL: **SELL**",
        "Based on the analysts' debate, here is the verdict:\n\n**Recommendation: Sell**",
        "# Decision after the risk analysts' debate\n\n**Recommendation: Sell**",
    ],
)
def test_a_plainly_stated_rating_is_found(report, agent):
    assert own_rating(report, agent) == "sell"


OTHER_PEOPLES = [
    "Two banks lifted their rating to Buy.",
    "Consensus rating: Buy.",
    "Average analyst recommendation: Buy",
    "Credit rating: Buy-backs may endanger it.",
    "Operating income: Buy-side desks expect more.",
    "Northbank upgraded the shares. Rating: Buy.",
    "Northbank's rating is Buy.",
    "Broker views:\n- Rating: Buy\n- Target: $90",
    "Broker views:\n* Target: $90\n* Recommendation: Buy",
    "Broker views:\n1. Target: $90\n2. Recommendation: Buy",
    "### Wall Street consensus\nRecommendation: Buy",
    "**Aggressive Analyst**\nRecommendation: Buy",
    "| Northbank | Rating: Buy |",
    "The bull said: I recommend buying.",
    'The bull closed with "I recommend buying before earnings".',
    "Bull analyst: Sales are up. I recommend buying.",
    "> FINAL TRANSACTION PROPOSAL: **BUY**",
    "The desk's note ended with FINAL TRANSACTION PROPOSAL: **BUY**.",
    "The earlier plan read:\nFINAL TRANSACTION PROPOSAL: **BUY**",
    "Recommendation: Buy, according to the newsletter.",
    "Rating: Buy (Northbank, 3 March)",
    "Recommendation: Buy. I disagree.",
    "Last week my recommendation was to buy.",
    "Previous rating: Buy",
    "If margins recover, I recommend buying.",
    "I recommend buying only if margins recover.",
    "If the price falls to $40:\n- Recommendation: Buy",
    "I cannot recommend buying.",
    "I don't think my recommendation is to buy.",
    "A decision to buy would be reckless.",
    "I reject the recommendation to buy.",
    "I recommend holding off.",
    "I recommend buying puts as a hedge.",
    "End with FINAL TRANSACTION PROPOSAL: **BUY/HOLD/SELL**",
    "Recommendation: Buy, Hold or Sell",
]


@pytest.mark.parametrize("agent", [MANAGER, TRADER, NEWS])
@pytest.mark.parametrize("passage", OTHER_PEOPLES)
def test_a_quoted_or_rejected_rating_neither_counts_nor_hides_the_reports_own(passage, agent):
    report = f"Demand is weak.\n\n{passage}"
    assert own_rating(report, agent) is None
    assert own_rating(f"{report}\n\n## Recommendation: Sell", agent) == "sell"
    assert own_rating(f"**Rating**: Underweight\n\n{passage}", agent) == "underweight"


@pytest.mark.parametrize("report", ["Rating: Buy, says Northbank.", "Rating: Buy. We disagree with that."])
def test_an_opening_rating_may_be_somebody_elses_too(report):
    assert own_rating(report, NEWS) is None


def test_a_manager_may_echo_the_proposal_that_a_trader_makes():
    report = "Recommendation: Hold\n\nFINAL TRANSACTION PROPOSAL: **BUY**"
    assert (own_rating(report, MANAGER), own_rating(report, TRADER)) == ("hold", "buy")


@pytest.mark.parametrize(
    "report",
    [
        "The trader's plan:\nFINAL TRANSACTION PROPOSAL: **BUY**",
        "From the trader, FINAL TRANSACTION PROPOSAL: **BUY**",
        "FINAL TRANSACTION PROPOSAL: **BUY** was the trader's view.",
        "FINAL TRANSACTION PROPOSAL: **BUY**\nI overrule this.",
    ],
)
def test_the_traders_proposal_is_not_the_managers(report):
    assert own_rating(report, MANAGER) is None


def test_the_tools_own_form_of_a_plan_outweighs_its_later_steps():
    report = "**Recommendation**: Overweight\n\n**Rationale**: Cheap.\n\nDecision: Hold the bonds."
    assert own_rating(report, "research_manager") == "overweight"


def test_a_report_that_contradicts_itself_has_no_rating():
    assert own_rating("Recommendation: Buy\n\nCosts are up.\n\nRecommendation: Sell", MANAGER) is None
