"""The functions at the top level of the API, each beside the op type that it builds."""
