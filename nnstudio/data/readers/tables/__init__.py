"""The pipeline that reads a table (delimited text, a spreadsheet or ARFF) as examples.

`reader` is the entry point. The stages, in reading order:

1. File to records, one tab-separated string for each row: `records`, `workbooks`, `arff`.
2. Records to a `Table`, whose columns have no roles yet: `table_parser`. It finds the header (`headers`,
   `orange_header`) and each column's decimal separator (`number_formats`), and parses the rows in `chunks`.
   The result is defined in `table` and `cells`.

A table with one image in each row then goes to `image_tables`, which gets its columns' roles from `image_columns` and
its targets from stage 5. Any other table goes to `feature_tables`, which runs the remaining stages:

3. Remove a totals row and merge one-hot target columns: `cleanup`.
4. Choose the target column: `identifiers`, `target_selection`, `target_types`.
5. Convert the target column to amounts or to classes: `amounts`, `class_labels`.
6. Choose the feature columns: `feature_selection`, `text_columns`, `target_leaks`.
7. Convert the feature columns to numbers: `numeric_columns`, `categorical_columns`.

If the table is read for an existing run, `column_matching` replaces stages 4 and 6. Standardisation and one-hot
encoding depend on the training split, so they come later, in `nnstudio.data.preprocessing.tabular`.
"""
