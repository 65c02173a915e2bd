module github.com/afterclose/afterclose/agentfix

go 1.26.0

require (
	github.com/afterclose/afterclose/quiesce v0.0.0-20261231024402-594db6fdef28
	golang.org/x/text v0.44.0
)

require (
	go.uber.org/goleak v1.3.0 // indirect
	golang.org/x/sys v0.50.0 // indirect
)
