module scenes

go 1.20
