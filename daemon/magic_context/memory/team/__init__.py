"""Team memory: a project's memories as files in its repository, which people exchange through git.

The store holds one current version of each memory. A project can have several checkouts, and each has the files of its
branch. For each file we record the text that agrees with the store, and keep the two in step by four rules:

1. A file that has changed is read into the store, unless git shows that the store's text came after it.
2. A file that is missing changes nothing, unless a commit deleted it. Then its memory is archived.
3. A new memory is written into one checkout only, and a change only over the text that it was made on. Any other
   write would leave a file in the way of the user's next `git switch` or `git merge`.
4. We never commit, push, or write over a file that we could not read.

`form` is the text of one file, `folder` the files on disk, `history` what git knows, and `links` the store's side.
`sync` applies the rules, and `service` decides when.
"""
