module example.com/shake

go 1.24
