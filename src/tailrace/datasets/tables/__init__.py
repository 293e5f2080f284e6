"""Tables of delimited text: from lines to cells, from cells to columns, from columns to rows."""
