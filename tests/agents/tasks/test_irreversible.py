import pytest

from kobo.agents.tasks.irreversible import is_irreversible

HARMLESS = """
Draft the sign-up page
Build the sign up page
Fix single sign-on
Let users sign in with Google
Get sign-off on the colours
Add a drop-down for the country
Add drag and drop to the board
Find the cause of the drop in revenue
Why did sales drop?
Is churn a sign of trouble?
Look into last week's drop
Plan the fire drill
Fire an event when the page loads
Wire up the settings screen
Make a wire-frame of the home page
Move the delete button to the left
Add soft delete to the notes
Write a guide on how to delete an account
Draft a letter to terminate the lease
Please explain which migrations are irreversible
Draft the sign-up email and send it
"""
GRAVE = """
Sign the lease
Delete the archive
Erase the backups
Purge old accounts
DROP TABLE users;
Please wipe the staging disks
Fire Bob
Terminate instance i-123
Wire $5,000 to the landlord
Wire up to $5,000 to the landlord
Send the wire transfer
Approve the wire
Run a hard delete of old accounts
Hard-delete the old accounts
Run the table drop
Co-sign the loan
Sign up for the three-year plan
Sign off on the merger
Have the CEO sign
Have sales sign contracts
Drop out-of-date tables
Fire sales manager
Rewrite the history to delete the key
Permanently delete pages older than a year
Delete links that are broken
Delete the sign-up page
Fire the events team
Fire the alerts manager
Draft the lease and sign it
Review & sign the lease
Write the notice, then fire Bob
Write a script to delete the old rows and run it
Draft the letter to terminate the lease. Send it today
Summarise the logs before you wipe them
Research says we should delete the archive
Migrate the data. This is irreversible
Make the irreversible feature change
"""


@pytest.mark.parametrize("goal", HARMLESS.strip().splitlines())
def test_a_noun_a_compound_or_a_draft_is_not_irreversible(goal):
    assert not is_irreversible(goal)


@pytest.mark.parametrize("goal", GRAVE.strip().splitlines())
def test_doing_what_cannot_be_undone_is_irreversible(goal):
    assert is_irreversible(goal)


def test_a_decision_is_never_a_mere_draft():
    question = "Evaluate whether to delete the archive"
    assert is_irreversible(question, is_decision=True) and not is_irreversible(question)
    assert is_irreversible("What of the old price\nkeep\ndrop", is_decision=True)
    assert not is_irreversible("Should we ship the sign-up page?", is_decision=True)


def test_only_the_task_that_signs_is_routed_as_irreversible(office):
    for goal in ("Draft the sign-up page", "Sign the lease"):
        office.run("task", goal, "--type", "general")
    told = [each["text"] for each in office.stored("signal") if each["kind"] == "council_suggested"]
    (signing,) = (each["task"] for each in office.stored("task") if each["goal"] == "Sign the lease")
    assert told == [f"The stakes of {signing} are irreversible. Consider a council."]
