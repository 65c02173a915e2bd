module example.com/leaks

go 1.24

require go.uber.org/goleak v1.3.0

replace go.uber.org/goleak => ./goleak
