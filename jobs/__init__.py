"""The refresh jobs and their schedules."""
