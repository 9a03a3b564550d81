"""Tables that were not made for KOBO: reshaping them, and finding the flags that read them."""
