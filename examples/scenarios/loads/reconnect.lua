-- Point selects. With --reconnect=1, each transaction has a new connection.
require("oltp_common")
sysbench.cmdline.options.reconnect = {"Whether to connect for each transaction", 0}

function thread_init()
  driver = sysbench.sql.driver()
  con = driver:connect()
end

function thread_done()
  con:disconnect()
end

function event()
  if sysbench.opt.reconnect > 0 then
    con:disconnect()
    con = driver:connect()
  end
  for _ = 1, sysbench.opt.point_selects do
    con:query("SELECT c FROM sbtest1 WHERE id = " .. sysbench.rand.default(1, sysbench.opt.table_size))
  end
end
