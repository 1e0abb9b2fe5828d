-- oltp_read_only with a new connection for each transaction. It needs --db-ps-mode=disable.
require("oltp_read_only")
local transaction = event
function event()
  con:reconnect()
  transaction()
end
