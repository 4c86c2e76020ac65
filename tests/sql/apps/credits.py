import os
import signal

from sqlalchemy import create_engine, event
from sqlalchemy.orm import Session

from orchestrator import App
from tests.marks import gate, mark, marks, setting
from tests.sql.shop import Shop, add

app = App("jobs")
engine = create_engine(setting("url", "sqlite:///unused.db"))
shop = Shop(app, engine)


@shop.db.transaction
def slow_credit(session: Session, cents: int) -> int:
    balance = session.scalar(add(cents))
    mark("written")
    gate("commit")
    return balance


@app.workflow
async def fragile() -> list[int]:
    balances = [await shop.credit(1), await shop.credit(2)]
    if "killed" not in marks():
        mark("killed")
        os.kill(os.getpid(), signal.SIGKILL)
    return [*balances, await shop.credit(4)]


if __name__ == "__main__":
    with Session(engine) as session, session.begin():
        event.listen(session, "after_commit", lambda _: os.kill(os.getpid(), signal.SIGKILL))
        print(shop.db.submit(session, shop.fulfil, 7).id, flush=True)
